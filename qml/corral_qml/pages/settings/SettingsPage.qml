import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view
    readonly property string section: view.section
    // The heading lines up with the section's centred column.
    readonly property int margin: Math.max(Theme.xl, (width - 860) / 2)

    function showSection(): void {
        content.setSource(Qt.resolvedUrl(`${section}Section.qml`), { vm });
    }

    focus: true
    onSectionChanged: showSection()
    Component.onCompleted: if (content.status === Loader.Null) showSection()

    ColumnLayout {
        anchors.fill: parent
        spacing: 0

        Plain {
            Layout.leftMargin: page.margin
            Layout.topMargin: 18
            Layout.bottomMargin: Theme.xs
            text: qsTr("Settings")
            size: Theme.title
            strong: true
            Accessible.role: Accessible.Heading
        }
        Tabs {
            Layout.leftMargin: page.margin
            Layout.rightMargin: page.margin
            model: page.view.sections
            value: page.section
            onChosen: value => page.vm.showSection(value)
        }
        Divider {}
        TaskStatus {
            Layout.leftMargin: page.margin
            Layout.rightMargin: page.margin
            Layout.topMargin: Theme.l
            view: page.view
        }
        Part {
            id: content
            Layout.fillWidth: true
            Layout.fillHeight: true
        }
    }
}
