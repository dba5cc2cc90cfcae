import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."

// A modal dialog over one view model. Esc closes it without deciding; focus goes back.
T.Popup {
    id: sheet

    required property var vm
    readonly property var view: vm.view
    readonly property bool asking: view.asking
    property string title
    property string action
    property string actionTone: "accent"
    property bool ready: true
    property bool bare: false  // nothing stands between the title and the status
    property string dismissal: qsTr("Cancel")
    property alias beside: left.data
    default property alias content: body.content
    signal submitted

    function submit(): void {
        if (action && ready && !view.busy && !settling.running)
            submitted();
    }

    // The harmless button, so that a stray Enter confirms nothing.
    function takeButton(): void {
        dismiss.forceActiveFocus(Qt.TabFocusReason);
    }

    parent: T.Overlay.overlay
    x: Math.round((parent.width - width) / 2)
    y: Math.round((parent.height - height) / 2)
    width: 540
    height: Math.min(implicitContentHeight, parent.height - 2 * Theme.l)
    modal: true
    focus: true
    closePolicy: view.busy ? T.Popup.NoAutoClose : T.Popup.CloseOnEscape
    onActionChanged: if (opened) action ? settling.restart() : takeButton()
    onAskingChanged: {
        question.setSource(asking ? Qt.resolvedUrl("Question.qml") : "", asking ? { vm } : {});
        if (!asking)
            takeButton();
    }
    // Laid out before a field takes the keyboard, or bringing that into view would scroll the lead away.
    onOpened: contentItem.ensurePolished()
    onClosed: vm.close()

    // The button has just taken on a new meaning: half of a double click must not confirm that.
    readonly property Timer settling: Timer {
        interval: 500
    }

    T.Overlay.modal: Rectangle {
        color: Theme.scrim
    }
    background: Rectangle {
        radius: Theme.cardRadius
        color: Theme.surface
        border.color: Theme.divider
    }
    contentItem: ColumnLayout {
        spacing: 0
        Accessible.role: Accessible.Dialog
        Accessible.name: sheet.title

        Paragraph {
            Layout.margins: Theme.xl
            Layout.bottomMargin: Theme.s
            text: sheet.asking ? sheet.view.question.title : sheet.title
            size: Theme.title
            strong: true
            color: Theme.text
            Accessible.role: Accessible.Heading
        }
        Part {
            id: question
            Layout.fillWidth: true
            Layout.fillHeight: true
            visible: sheet.asking
        }
        Scroll {
            id: body
            visible: !sheet.asking && !sheet.bare
            topPadding: Theme.xs
            maximum: width
        }
        TaskStatus {
            Layout.margins: Theme.xl
            Layout.topMargin: 0
            Layout.bottomMargin: Theme.l
            visible: active && !sheet.asking
            view: sheet.view
        }
        Divider {
            visible: !sheet.asking
        }
        RowLayout {
            visible: !sheet.asking
            Layout.margins: Theme.l
            Layout.leftMargin: Theme.xl
            Layout.rightMargin: Theme.xl
            spacing: Theme.s

            RowLayout {
                id: left
            }
            Item {
                Layout.fillWidth: true
            }
            ActionButton {
                id: dismiss
                text: sheet.dismissal
                onClicked: if (!sheet.view.busy) sheet.close()
                opacity: sheet.view.busy ? 0.45 : 1
            }
            ActionButton {
                objectName: "submit"
                Layout.maximumWidth: 320
                visible: text !== ""
                text: sheet.action
                tone: sheet.actionTone
                filled: true
                enabled: sheet.ready && !sheet.settling.running
                busy: sheet.view.busy
                onClicked: sheet.submit()
            }
        }
    }
}
