pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."
import "../controls"

T.Popup {
    id: popup

    required property var vm
    readonly property var view: vm.view

    function move(step: int): void {
        list.currentIndex = Math.max(0, Math.min(list.currentIndex + step, list.count - 1));
        list.positionViewAtIndex(list.currentIndex, ListView.Contain);
    }

    parent: T.Overlay.overlay
    x: Math.round((parent.width - width) / 2)
    y: Math.round(parent.height * 0.14)
    width: 560
    height: implicitContentHeight + 2 * padding
    padding: Theme.s
    modal: true
    focus: true
    closePolicy: T.Popup.CloseOnEscape | T.Popup.CloseOnPressOutside
    onClosed: vm.close()

    T.Overlay.modal: Rectangle {
        color: Theme.scrim
    }
    background: Rectangle {
        radius: Theme.cardRadius
        color: Theme.surface
        border.color: Theme.divider
    }
    contentItem: ColumnLayout {
        spacing: Theme.s
        Accessible.role: Accessible.Dialog
        Accessible.name: qsTr("Commands")

        Input {
            Layout.fillWidth: true
            implicitHeight: 44
            leftPadding: 38
            focus: true
            font.pixelSize: Theme.heading
            placeholderText: qsTr("Go to a page or an agent, or start an action")
            Accessible.name: qsTr("Search commands")
            onTextEdited: {
                popup.vm.search(text);
                list.currentIndex = 0;
            }
            onSubmitted: popup.vm.choose(list.currentIndex)
            Keys.onDownPressed: popup.move(1)
            Keys.onUpPressed: popup.move(-1)

            Icon {
                x: Theme.m
                anchors.verticalCenter: parent.verticalCenter
                name: "search"
            }
        }
        ListView {
            id: list
            Layout.fillWidth: true
            visible: count > 0
            implicitHeight: Math.min(count, 9.5) * Theme.controlHeight
            clip: true
            cacheBuffer: 0
            highlightMoveDuration: 0
            boundsBehavior: Flickable.StopAtBounds
            model: popup.view.found
            T.ScrollBar.vertical: Bar {}
            Accessible.role: Accessible.List
            onCurrentItemChanged: if (currentItem) Accessible.announce((currentItem as Pressable).text)

            delegate: Pressable {
                id: row
                required property int index
                required property var modelData

                width: list.width
                height: Theme.controlHeight
                leftPadding: Theme.m
                rightPadding: Theme.l
                focusPolicy: Qt.NoFocus
                text: modelData.title
                onClicked: popup.vm.choose(index)

                background: Rectangle {
                    radius: Theme.controlRadius
                    color: row.ListView.isCurrentItem ? Theme.wash(Theme.accent) : row.hovered ? Theme.hover : "transparent"
                }
                contentItem: RowLayout {
                    spacing: 10

                    Icon {
                        name: row.modelData.symbol
                        color: row.ListView.isCurrentItem ? Theme.accent : Theme.muted
                    }
                    Plain {
                        Layout.fillWidth: true
                        text: row.text
                        Accessible.ignored: true
                    }
                    Plain {
                        Layout.maximumWidth: 220
                        text: row.modelData.aside
                        size: Theme.small
                        color: Theme.muted
                    }
                }
            }
        }
        Paragraph {
            Layout.margins: Theme.m
            text: list.count ? "" : qsTr("Nothing matches. Requests are approved only in the Inbox.")
        }
    }
}
